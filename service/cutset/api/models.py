"""The earlier place of models that are now in a module per resource."""

from cutset.api.batches import BatchMethod as BatchMethod
from cutset.api.batches import BatchSpec as BatchSpec
from cutset.api.common import Name as Name
from cutset.api.common import Spec as Spec
from cutset.api.graphs import Graph as Graph
from cutset.api.jobs import ACTIVE as ACTIVE
from cutset.api.jobs import JobSettings as JobSettings
