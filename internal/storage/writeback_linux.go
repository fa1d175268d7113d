package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// Both calls only affect speed, and some file systems lack them, so their errors are ignored.
// A full disk or an I/O error is reported by the write or the Sync that follows.

// preallocateRange reserves the blocks of a range in one call, instead of one for each page.
func preallocateRange(file *os.File, offset, size int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, offset, size)
}

// startWriteback starts writing a range to the disk, and does not wait for it.
func startWriteback(file *os.File, offset, size int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE)
}
