from cutset.io.text.messages import counted as counted
