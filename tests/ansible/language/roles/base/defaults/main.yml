base_name: usual
