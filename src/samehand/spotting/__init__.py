"""Word spotting by example: where else the marked letters occur, whoever wrote them."""
