module chartproof

go 1.22
