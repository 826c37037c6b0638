from pyinfra.operations import files

files.file("/srv/sibling")
