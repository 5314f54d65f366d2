package place

import "fmt"

// MemoryVars tell a subject its limit in bytes, and are nil for 0. Go's own limit is soft, and leaves
// out the program itself, so it needs some room.
func MemoryVars(limit int64) map[string]string {
	if limit == 0 {
		return nil
	}
	return map[string]string{"MEMORY": fmt.Sprint(limit), "GOMEMLIMIT": fmt.Sprint(limit / 10 * 9)}
}

// Megabytes writes a size for a message or a setting.
func Megabytes(bytes int64) string {
	if bytes < 10e6 {
		return fmt.Sprintf("%.3g MB", float64(bytes)/1e6)
	}
	return fmt.Sprintf("%.0f MB", float64(bytes)/1e6)
}
