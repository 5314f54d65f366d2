// Package toolchain finds the compilers and runtimes that a subject needs.
package toolchain

// Set is the toolchains that meet some needs. The zero value is the empty set.
type Set struct {
	// Versions gives each one's version for the record, such as "jdk": "25.0.3 (Temurin)".
	Versions map[string]string
	// Vars are variables that select them, such as JAVA_HOME.
	Vars map[string]string
	// Path lists folders to put first on PATH.
	Path []string
}
