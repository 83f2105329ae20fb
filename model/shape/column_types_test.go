package shape

import (
	"strings"
	"testing"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

func TestAResultNamesItsTypesInEveryEncoding(t *testing.T) {
	for _, encoding := range []Encoding{Text, Base64} {
		encoder := ResultEncoder{Encoding: encoding}
		got := string(encoder.Append(nil, model.QueryBatch{Columns: []string{"a", "b"}, Types: []datatype.Type{datatype.Integer, datatype.Date}}))
		if !strings.HasPrefix(got, `{"columns":["a","b"],"types":["integer","date"],"rows":[`) {
			t.Errorf("the result begins %s", got)
		}
	}
}
