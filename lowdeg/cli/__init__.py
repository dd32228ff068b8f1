"""Arguments in, a study's result out."""
