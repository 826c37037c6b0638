tier = "front"
port = 80
