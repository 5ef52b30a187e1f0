from typing import final

@final
class Decompressor: ...
