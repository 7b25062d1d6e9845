"""C whose cost follows the active code: the scheduled GRC as one sequential flow, tuned and printed."""
