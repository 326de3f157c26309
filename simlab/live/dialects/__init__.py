"""Each provider's wire format, translated to and from `simlab.live.chat`."""
