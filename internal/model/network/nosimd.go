//go:build !goexperiment.simd

package network

const hasSIMD = false
