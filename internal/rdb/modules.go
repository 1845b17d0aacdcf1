package rdb

import "fmt"

// moduleName returns the nine characters that a module's ID holds above its version.
func moduleName(id uint64) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	var name [9]byte
	for i := range name {
		name[i] = alphabet[id>>(58-6*i)&63]
	}
	return string(name[:])
}

// passMetadata reads past modules' metadata, so that the refusal can name the key that follows.
func (d *decoder) passMetadata() {
	for range d.counted {
		d.in.take(4)
		d.passModuleItems()
	}
}

func (d *decoder) passModuleItems() {
	const end, signed, unsigned, single, double, text = 0, 1, 2, 3, 4, 5
	for {
		switch item := d.in.length(); item {
		case end:
			return
		case signed, unsigned:
			d.in.length()
		case single:
			d.in.take(4)
		case double:
			d.in.take(8)
		case text:
			d.in.string()
		default:
			d.in.fail(fmt.Errorf("unknown item %d in a module's metadata", item))
		}
	}
}
