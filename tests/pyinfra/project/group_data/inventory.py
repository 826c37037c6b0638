level = "named after the file"
