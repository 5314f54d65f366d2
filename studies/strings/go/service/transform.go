package service

import (
	"hash/crc32"
	"strings"
	"unicode/utf8"
)

// transformed is the CPU work of one request.
type transformed struct {
	Uppercase string `json:"uppercase"`
	Lowercase string `json:"lowercase"`
	Reversed  string `json:"reversed"`
	Hash      uint32 `json:"hash"`
	WorkScore uint32 `json:"workScore"`
}

func transform(input string, workFactor int) transformed {
	upper, lower, reversed := strings.ToUpper(input), strings.ToLower(input), reverse(input)

	// Each text becomes bytes once, outside the loop, as on the Java side.
	upperBytes, lowerBytes := []byte(upper), []byte(lower)
	var score uint32
	for range workFactor {
		score = crc32.Update(score, crc32.IEEETable, upperBytes)
		score = crc32.Update(score, crc32.IEEETable, lowerBytes)
		score = crc32.Update(score, crc32.IEEETable, reversed)
	}
	return transformed{
		Uppercase: upper,
		Lowercase: lower,
		Reversed:  string(reversed),
		Hash:      crc32.ChecksumIEEE([]byte(input)),
		WorkScore: score,
	}
}

// reverse gives the code points of s in the opposite order. It works on bytes, as Java's
// StringBuilder does for Latin-1: a detour through []rune would move four times the memory.
func reverse(s string) []byte {
	reversed := make([]byte, len(s))
	for i := 0; i < len(s); {
		if s[i] < utf8.RuneSelf {
			reversed[len(s)-1-i] = s[i]
			i++
			continue
		}
		_, size := utf8.DecodeRuneInString(s[i:])
		copy(reversed[len(s)-i-size:], s[i:i+size])
		i += size
	}
	return reversed
}
