//! Links the layer, whose exports the loader calls, as a shared library.

use vkpick as _;
