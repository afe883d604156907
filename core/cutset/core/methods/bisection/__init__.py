"""Recursive bisection: one driver, whose argument is the rule that splits a connected part in two.

    @dataclass(frozen=True)
    class ByVector(SplitRule):
        def split(self, part: Part) -> Split:
            vector = ...  # from part.network, or from part.context.graph and part.vertices
            return Split(vector > 0, vector, {"eigenvalue": ...})

    def driver(job: Job[Any]) -> Outcome:
        return bisect(job, Plan(ByVector(), k=job.params.k, refine_result=True))

The driver sees to components, `k`, stopping, refinement, tasks and the order of the vertices. Where the
parts' shares are set beforehand and modularity plays no role, `shares.split_into_shares` drives instead.
"""
