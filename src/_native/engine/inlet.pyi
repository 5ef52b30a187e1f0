from typing import final

@final
class Inlet: ...
