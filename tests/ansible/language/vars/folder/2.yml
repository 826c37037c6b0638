from_folder: two
