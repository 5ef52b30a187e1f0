from typing import final

@final
class FieldTree: ...
