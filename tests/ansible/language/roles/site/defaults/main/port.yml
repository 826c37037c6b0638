site_port: 80
