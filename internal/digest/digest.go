// Package digest computes the content hashes that serve as cache keys and artifact names.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"reflect"
)

// encoding is that of encoding/json, which stored digests depend on, extended to all floats.
var encoding = json.JoinOptions(jsonv1.DefaultOptionsV1(), json.WithMarshalers(json.MarshalToFunc(encodeNonFinite)))

// Compute returns the first 128 bits of the SHA-256 of the JSON encoding of values, in
// hexadecimal. Field names and tags are part of the encoding, so renaming one changes the result.
//
// Every value of a type that JSON can represent has a digest, NaN and infinities included.
// Passing another type, such as a function or a channel, is a programming error and panics.
func Compute(values ...any) string {
	data, err := json.Marshal(values, encoding)
	if err != nil {
		panic(fmt.Errorf("digest.Compute: %w", err))
	}
	checksum := sha256.Sum256(append(data, '\n'))
	return hex.EncodeToString(checksum[:16])
}

// encodeNonFinite writes NaN and infinities, which JSON lacks, as strings. It leaves any other
// value to the default encoding.
func encodeNonFinite(encoder *jsontext.Encoder, value any) error {
	number := reflect.Indirect(reflect.ValueOf(value))
	if number.CanFloat() && (math.IsNaN(number.Float()) || math.IsInf(number.Float(), 0)) {
		return encoder.WriteToken(jsontext.String(fmt.Sprint(number.Float())))
	}
	return errors.ErrUnsupported
}
