//go:build !linux

package storage

import "os"

func preallocateRange(*os.File, int64, int64) {}
func startWriteback(*os.File, int64, int64)   {}
