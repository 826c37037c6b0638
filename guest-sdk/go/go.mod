module plan

go 1.24
