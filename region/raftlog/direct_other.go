//go:build !linux

package raftlog

import "github.com/cockroachdb/pebble/v2/vfs"

func bypassPageCache(vfs.File) {}
