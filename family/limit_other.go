//go:build !unix

package family

func maxOpenFiles() int { return 16 << 10 }
