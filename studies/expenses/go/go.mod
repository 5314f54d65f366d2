module expenses

go 1.25
