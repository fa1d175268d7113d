package apitest

import (
	"slices"
	"testing"
)

func TestValidateJSONReportsSchemaViolations(t *testing.T) {
	doc, err := readDocument("dataflow/v1b3/dataflow-api.json")
	if err != nil {
		t.Fatal(err)
	}
	actual := doc.validateJSON("request", []byte(`{"name": "fine", "labels": {"any": "text"}, "type": "BATCH",
		"environment": {"shuffleMode": "VM_BASED", "workerPools": [{"gpus": 1, "diskSizeGb": "50"}]}}`), schema{Ref: "Job"})
	expected := []string{
		"request.environment.shuffleMode is output only",
		"request.environment.workerPools[0].diskSizeGb cannot be 50",
		"request.environment.workerPools[0].gpus cannot be 1",
		"request.type cannot be BATCH",
	}
	if slices.Sort(actual); !slices.Equal(actual, expected) {
		t.Errorf("violations = %q, expected %q", actual, expected)
	}
}
