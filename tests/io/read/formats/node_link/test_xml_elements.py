import random
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

import pytest

from cutset.core.errors import InputError, LimitError
from cutset.io import ReadLimits
from cutset.io.read.formats.node_link import xml_elements, xml_tags
from cutset.io.read.sources.source import open_source
from tests.io.read.writers import GRAPHML, saved

TEXTS = ["", "a", "x y", "<b>", "it's", 'a "b"', "\"'", "/", "a/>", "&amp;", "é东", "a\nb", "-->", "k='v'"]
NOISE = ["", "\n", " ", "<!-- <a k='1'> \n -->", "<?pi <a> ?>", "<!---->"]


def random_element(generator, depth):
    name, pad = generator.choice(["a", "b", "p:a"]), lambda: generator.choice(["", "", " ", "\n\t"])
    keys = generator.sample("klm", generator.randrange(4))
    tag = name + "".join(f" {pad()}{key}{pad()}={pad()}{quoteattr(generator.choice(TEXTS))}" for key in keys)
    if generator.random() < 0.3:
        return f"<{tag}{pad()}/>"
    text = generator.choice(TEXTS)
    text = generator.choice([escape(text), f"<![CDATA[{text}]]>", "&#x41;<!-- -->&#066;"])
    children = [random_element(generator, depth - 1) for _ in range(generator.randrange(4) if depth else 0)]
    return f"<{tag}{pad()}>{text}{generator.choice(NOISE).join(children)}</{name}{pad()}>"


@pytest.mark.parametrize("block_bytes", [1, 40, 2**19])
def test_elements_are_those_that_the_standard_library_finds(block_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(xml_tags, "_BLOCK_BYTES", block_bytes)
    for seed in range(15):
        body = "".join(random_element(random.Random(f"{seed} {part}"), 3) for part in range(3))
        text = f'<?xml version="1.0"?><!-- <a> --><!DOCTYPE r><r xmlns:p="urn:p">{body}</r><!-- "<b> -->'
        with open_source(saved(tmp_path, "t.xml", text), "t.xml", ReadLimits(), None) as source:
            xml = xml_elements.XmlElements(source, "r", None)
        tree = ElementTree.fromstring(text)
        a_nodes, b_nodes = tree.findall(".//{*}a"), tree.findall(".//b")
        for name, nodes in (("a", a_nodes), ("b", b_nodes)):
            assert xml.attributes(xml.named(name), *"klm") == [node.attrib for node in nodes]
            assert xml.text(xml.named(name)).to_pylist() == [(node.text or "").strip() for node in nodes]
        parents = {child: place for place, node in enumerate(b_nodes) for child in node}
        _, places = xml.inside(xml.named("a"), xml.named("b"))
        assert places.tolist() == [parents[node] for node in a_nodes if node in parents]


@pytest.mark.parametrize("encoding", ["utf-16", "iso-8859-2", "shift_jis"])
def test_the_declared_encoding_is_used(read_file, encoding):
    name = "東京" if encoding == "shift_jis" else "Łódź"
    text = f'<?xml version="1.0" encoding="{encoding}"?>\r\n' + GRAPHML.format("", f'<node id="{name}"/>')
    assert read_file("g.graphml", text.encode(encoding)).ids.tolist() == ["a", "b", name]


def test_lines_are_counted_through_comments_and_cdata(read_file):
    body = '<!--\n\n--><desc><![CDATA[\n]]></desc><edge source="a" target="z"/>'
    with pytest.raises(InputError, match="line 6: the edge names 'z'"):
        read_file("g.graphml", GRAPHML.format("", body))


def test_nothing_in_a_doctype_is_silently_passed_over(read_file):
    with pytest.raises(LimitError, match="entities are not allowed"):
        read_file("g.graphml", '<!DOCTYPE graphml SYSTEM "x.dtd">' + GRAPHML.format("", '<node id="c&e;"/>'))
    with pytest.raises(InputError, match="defaults in a DOCTYPE"):
        read_file(
            "g.graphml", '<!DOCTYPE graphml [<!ATTLIST edge directed CDATA "1">]>' + GRAPHML.format("", "")
        )


def test_a_tag_with_too_many_attributes_is_refused(read_file):
    attributes = " ".join(f'a{number}=""' for number in range(1100))
    with pytest.raises(LimitError, match="1,000 attributes"):
        read_file("g.graphml", GRAPHML.format("", f"<node {attributes}/>"))
