package flow

import "syscall"

func releasePages(pages []byte) { _ = syscall.Madvise(pages, syscall.MADV_DONTNEED) } // or the collector will
