package graph

import (
	"fmt"
	"strings"
	"unicode"
)

func (n DrawnNode) label() string {
	if n.State == "" {
		return n.Ref.String()
	}
	return n.Ref.String() + " (" + n.State + ")"
}

// clusters calls draw for each node that is in no class, with the nodes that are in it.
func (d Drawing) clusters(draw func(head DrawnNode, members []DrawnNode)) {
	members := map[string][]DrawnNode{}
	for _, node := range d.Nodes {
		members[node.Class] = append(members[node.Class], node)
	}
	for _, head := range members[""] {
		draw(head, members[head.ID])
	}
}

// DOT gives the drawing in Graphviz's language.
func (d Drawing) DOT() string {
	var out strings.Builder
	node := func(indent string, n DrawnNode) {
		shape := map[bool]string{false: "box", true: "folder"}[n.Container]
		fmt.Fprintf(&out, "%s%s [label=\"%s\", shape=%s];\n", indent, n.ID, escapeDOT(n.label()), shape)
	}
	out.WriteString("digraph taut {\n  rankdir=LR;\n")
	d.clusters(func(head DrawnNode, members []DrawnNode) {
		if members == nil {
			node("  ", head)
			return
		}
		fmt.Fprintf(&out, "  subgraph cluster_%s {\n", head.ID)
		for _, n := range append([]DrawnNode{head}, members...) {
			node("    ", n)
		}
		out.WriteString("  }\n")
	})
	styles := map[EdgeKind]string{EdgeNotifies: ` [style=bold, label="notifies"]`, EdgeContains: " [style=dotted]"}
	for _, edge := range d.Edges {
		fmt.Fprintf(&out, "  %s -> %s%s;\n", edge.From, edge.To, styles[edge.Kind])
	}
	return out.String() + "}\n"
}

// escapeDOT covers "&" too, since Graphviz reads entities even in a plain label.
func escapeDOT(text string) string {
	return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace(spellControls(text))
}

func spellControls(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			fmt.Fprintf(&out, `\x%02x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Mermaid gives the drawing as a Mermaid flowchart.
func (d Drawing) Mermaid() string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	d.clusters(func(head DrawnNode, members []DrawnNode) {
		if members == nil {
			fmt.Fprintf(&out, "  %s[\"%s\"]\n", head.ID, escapeMermaid(head.label()))
			return
		}
		fmt.Fprintf(&out, "  subgraph %s[\"%s\"]\n", head.ID, escapeMermaid(head.label()))
		for _, n := range members {
			fmt.Fprintf(&out, "    %s[\"%s\"]\n", n.ID, escapeMermaid(n.label()))
		}
		out.WriteString("  end\n")
	})
	arrows := map[EdgeKind]string{EdgeBefore: "-->", EdgeNotifies: "==>|notifies|", EdgeContains: "-.->"}
	for _, edge := range d.Edges {
		fmt.Fprintf(&out, "  %s %s %s\n", edge.From, arrows[edge.Kind], edge.To)
	}
	return out.String()
}

// escapeMermaid writes as an entity whatever could be read as HTML, Markdown, maths or a directive.
func escapeMermaid(text string) string {
	var out strings.Builder
	for _, r := range spellControls(text) {
		if strings.ContainsRune("\"#&<>`*_$%\\;{}", r) {
			fmt.Fprintf(&out, "#%d;", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
