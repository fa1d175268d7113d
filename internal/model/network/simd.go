//go:build goexperiment.simd

package network

const hasSIMD = true
