def test_the_report_says_what_was_merged_and_skipped(import_text):
    _, report = import_text("A title\nfrom,to,weight\na,b,1\nb,a,2\n\nb,c,1\nd,d,1\ne,f,0\n")
    counts = report.model_dump(include={"rows", "merged_rows", "zero_weight_rows", "skipped_lines", "loops"})
    assert counts == {"rows": 5, "merged_rows": 1, "zero_weight_rows": 1, "skipped_lines": 2, "loops": 1}
    assert (report.edges, report.components, report.largest_component, report.isolated_vertices) == (
        3,
        4,
        3,
        2,
    )
    assert "--directed" in report.warnings[0]
    graph, report = import_text("1 2\n2 1\n2 3\n3 2\n")
    assert not graph.size.weighted and not report.warnings
    assert "look alike" in import_text("Ann,Bo\nBo,ann\n")[1].warnings[0]
    assert "cut short" in import_text("# Nodes: 9 Edges: 5\n1 2\n")[1].warnings[0]
    assert "line 1 is skipped as a comment" in import_text("#ai,bo\nbo,cy\n")[1].warnings[0]
    assert import_text("#ai,bo\nbo,cy\n", header=False)[0].order == 3
