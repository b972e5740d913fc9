package manifest

import (
	"errors"
	"reflect"
	"strings"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/api/resource"
)

var errDoubtful = errors.New("the decoder of trees must judge this")

// strictJSON makes the library refuse all that the decoder of trees would report.
var strictJSON = sync.OnceValue(func() jsonv2.Options {
	return jsonv2.JoinOptions(
		jsonv2.RejectUnknownMembers(true),
		jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(
			jsonv2.UnmarshalFromFunc(unmarshalNull),
			jsonv2.UnmarshalFunc(unmarshalQuantity),
			jsonv2.UnmarshalFromFunc(unmarshalTexts),
		)),
	)
})

// decodeFaultless fills an empty target straight from JSON, and reports whether it could.
// If not, the target is still empty, and the document's tree will show what is wrong where.
func decodeFaultless(text []byte, target any) bool {
	value := reflect.ValueOf(target).Elem()
	if text == nil || !value.IsZero() {
		return false
	}
	if jsonv2.Unmarshal(text, target, strictJSON()) != nil {
		value.SetZero()
		return false
	}
	return true
}

// unmarshalNull does not take null for "", false or 0, as the library would.
func unmarshalNull(in *jsontext.Decoder, target any) error {
	if in.PeekKind() != 'n' {
		return errors.ErrUnsupported // which leaves the value to the next function
	}
	if v := reflect.ValueOf(target).Elem(); v.Kind() == reflect.String || v.Kind() == reflect.Bool || v.CanInt() {
		return errDoubtful
	}
	return in.SkipValue()
}

func unmarshalQuantity(text []byte, target *resource.Quantity) error {
	if !IsModestQuantity(strings.Trim(string(text), `"`)) {
		return errDoubtful
	}
	return target.UnmarshalJSON(text)
}

// unmarshalTexts reads, without reflection, the maps that are most of a NodeFeature.
func unmarshalTexts(in *jsontext.Decoder, target *map[string]string) error {
	if token, err := in.ReadToken(); err != nil || token.Kind() != '{' {
		return errDoubtful
	}
	*target = map[string]string{}
	for {
		key, err := in.ReadToken()
		if err != nil || key.Kind() == '}' {
			return err
		}
		name := key.String()
		value, err := in.ReadToken()
		if err != nil || value.Kind() != '"' {
			return errDoubtful
		}
		(*target)[name] = value.String()
	}
}
