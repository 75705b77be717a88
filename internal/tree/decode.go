package tree

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Decode fills a struct from an object as JSON would. An unknown leaves its field zero.
// The error begins with the name of the field that does not fit.
func Decode(object Object, into any) error {
	known := CloneObject(object)
	Leaves(object, nil, func(path Path, leaf any) {
		if IsUnknown(leaf) {
			path.UpToList().Delete(known)
		}
	})
	text, err := json.Marshal(known)
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if misfit, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		field := misfit.Field[strings.LastIndex(misfit.Field, ".")+1:]
		return fmt.Errorf("%s must be of type %s, not %s", field, misfit.Type.Kind(), strings.Fields(misfit.Value)[0])
	}
	return err
}
