package model

import (
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"
)

// A field that Equal missed would not be saved when it alone changed.
func TestEqualSeesEveryField(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for field := range reflect.TypeFor[GroupState]().Fields() {
		var changed GroupState
		for value := reflect.ValueOf(&changed).Elem().FieldByIndex(field.Index); value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0; {
			if field.Type.Kind() == reflect.Pointer {
				value.Set(reflect.New(field.Type.Elem()))
				continue
			}
			drawn, _ := quick.Value(field.Type, random)
			value.Set(drawn)
		}
		if same := changed; changed.Equal(&GroupState{}) || !changed.Equal(&same) {
			t.Errorf("Equal is wrong about %s", field.Name)
		}
	}
}
