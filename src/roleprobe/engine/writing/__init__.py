"""Who writes replies: the model that is read (`local`), or an inference server (`server`)."""
