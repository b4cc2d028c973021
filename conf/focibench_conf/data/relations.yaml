# The 36 independence relations of the Because blog
_target_: focibench.scenarios.triples.blog_relations
model: all  # or one, such as A-C-given-B-D
n: 10000
