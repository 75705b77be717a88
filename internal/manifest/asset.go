package manifest

import (
	"context"
	"errors"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// IsAsset reports whether an input is one of Pulumi's assets or archives.
func IsAsset(value any) bool {
	signature := tree.String(value, sig.Key)
	return signature == sig.AssetSig || signature == sig.ArchiveSig
}

// ReadAsset returns an asset's content. name is for one that is not a file.
func ReadAsset(ctx context.Context, name string, asset any) (Text, error) {
	switch path, uri := tree.String(asset, "path"), tree.String(asset, "uri"); {
	case tree.String(asset, sig.Key) != sig.AssetSig:
		return Text{}, errors.New(name + " must be an asset, such as a FileAsset")
	case path != "" || uri != "":
		return Fetch(ctx, path+strings.TrimPrefix(uri, "file://"))
	}
	return Text{Name: name, Content: []byte(tree.String(asset, "text"))}, nil
}
