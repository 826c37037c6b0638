from_folder: one
