module abreast/studies/strings/go

go 1.24
