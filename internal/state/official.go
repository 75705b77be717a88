package state

import (
	"encoding/base64"
	"slices"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

// fromOldestShape rewrites outputs of the form {inputs, live}.
func fromOldestShape(outputs Document) Document {
	if outputs.Object["kind"] != nil || tree.Map(outputs.Object, "live") == nil {
		return outputs
	}
	live, inputs := outputs.Field("live"), outputs.Field("inputs")
	live.Object = tree.CloneObject(live.Object)
	live.Object[inputsKey] = inputs.Object
	live.Secrets = slices.Concat(live.Secrets, inputs.Secrets.Under(tree.Fields(inputsKey)))
	return live.WithSecretData()
}

// lastSent chooses between the official provider's two copies of the inputs. After a failed update,
// attempted is ahead of the engine's copy, whether the write itself failed or only the wait after it.
func lastSent(attempted, engines Document, object tree.Object) Document {
	Normalise(attempted.Object)
	Normalise(engines.Object)
	landed := len(attempted.Object) > 0
	for _, side := range []tree.Object{attempted.Object, engines.Object} {
		tree.Leaves(side, nil, func(path tree.Path, _ any) {
			if value := path.In(attempted.Object); !tree.Equal(value, path.In(engines.Object)) {
				landed = landed && tree.Equal(value, path.In(object))
			}
		})
	}
	if len(engines.Object) == 0 || landed && !tree.Equal(attempted.Object, engines.Object) {
		return attempted.WithSecretData()
	}
	return engines.WithSecretData()
}

// Normalise brings inputs into their stored form, as far as that takes no schema. It removes what a
// program gets by pasting in the output of kubectl get, and folds a Secret's stringData as the server would.
func Normalise(object tree.Object) {
	plan.RemoveServerFields(object)
	switch {
	case object["kind"] == "CustomResourceDefinition":
		delete(object, "status")
		if spec := tree.Map(object, "spec"); spec["preserveUnknownFields"] == false {
			delete(spec, "preserveUnknownFields")
		}
	case object["kind"] == "Secret" && object["apiVersion"] == "v1":
		foldStringData(object)
	}
}

// foldStringData leaves what is not a string where it is, for validation to name.
func foldStringData(object tree.Object) {
	if tree.IsUnknown(object["stringData"]) {
		object["data"], object["stringData"] = tree.Unknown{}, nil
	}
	plain := tree.Map(object, "stringData")
	for key, value := range plain {
		if text, isText := value.(string); isText {
			value = base64.StdEncoding.EncodeToString([]byte(text))
		} else if value != nil && !tree.IsUnknown(value) {
			continue
		}
		if delete(plain, key); value != nil {
			tree.Fields("data", key).Set(object, value)
		}
	}
	if object["stringData"] == nil || plain != nil && len(plain) == 0 {
		delete(object, "stringData")
	}
}
