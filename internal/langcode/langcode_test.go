package langcode

import "testing"

func TestValidCodes(t *testing.T) {
	for _, test := range []struct{ code, base, normalized string }{
		{"de", "de", "de"},
		{"DE", "de", "de"},
		{"Deu", "de", "deu"},
		{"zh-TW", "zh", "zh-TW"},
		{"ZH-hANT-tw", "zh", "zh-Hant-TW"},
		{"pt_br", "pt", "pt_BR"},
		{"es-419", "es", "es-419"},
		{"STAN1295", "stan1295", "stan1295"},
	} {
		if err := Validate(test.code); err != nil {
			t.Error(err)
		}
		if actual := ToBase(test.code); actual != test.base {
			t.Errorf("ToBase(%q) = %q, expected %q", test.code, actual, test.base)
		}
		if actual := NormalizeCase(test.code); actual != test.normalized {
			t.Errorf("NormalizeCase(%q) = %q, expected %q", test.code, actual, test.normalized)
		}
	}
}

func TestInvalidCodes(t *testing.T) {
	for _, code := range []string{"", "d", "German", "de-", "../de", "de\n"} {
		if Validate(code) == nil {
			t.Errorf("Validate(%q) = nil, expected an error", code)
		}
	}
}
