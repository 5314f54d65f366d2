package study

type source struct{}
