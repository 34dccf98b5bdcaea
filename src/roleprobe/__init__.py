"""Does a probe trained while a model judges answers also catch the model's own mistakes?"""
