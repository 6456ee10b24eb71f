package functions

import (
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/value"
)

var annotationType = value.TypeOf(value.AnnotationType)

// readAnnotation lets the block give the attributes of an annotation that is not there yet.
func readAnnotation(c *call.Call) (value.Value, error) {
	annotation, err := value.AnnotationOf(c.Args[0].(value.Type), c.Args[1])
	if err != nil {
		return nil, err
	}
	return annotation.Get(func() (value.Value, error) {
		if c.Block == nil {
			return nil, nil
		}
		return c.Block.Call()
	})
}

func setAnnotation(c *call.Call) (value.Value, error) {
	annotation, err := value.AnnotationOf(c.Args[0].(value.Type), c.Args[1])
	if err != nil {
		return nil, err
	}
	if c.Text(2) == "clear" {
		return annotation.Set(nil)
	}
	return annotation.Set(c.Args[2])
}

// addAnnotations attaches those of several annotations that the value lacks, and returns the value.
func addAnnotations(c *call.Call) (value.Value, error) {
	for class, attributes := range c.Hash(2).All() {
		annotation, err := value.AnnotationOf(class.(value.Type), c.Args[1])
		if err == nil {
			_, err = annotation.Get(func() (value.Value, error) { return attributes, nil })
		}
		if err != nil {
			return nil, err
		}
	}
	return c.Args[1], nil
}
