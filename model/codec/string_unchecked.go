//go:build !checkstrings

package codec

func watch([]byte) {}
