"""
Search every combination of modes and radii
===========================================

Do the modes of Pan and Tang add anything to plain LBP? One search scores all 511 sets of three
planes and three neighbourhoods. The picture shows what each adds to the others, on average.
"""

from matplotlib import pyplot
from sklearn.model_selection import train_test_split

from skltexture import CombinationSearchCV, combination_grid, make_vsbemd_lbp, plot
from skltexture.datasets import load_textures

images, labels = load_textures(return_X_y=True)
train, test, train_labels, test_labels = train_test_split(
    images, labels, train_size=120, stratify=labels, random_state=0
)
grid = combination_grid(
    ["image", 0, 1], [(8, 1), (16, 2), (24, 3)], lbp__mapping=["riu2"], lbp__normalize=["l1"]
)
search = CombinationSearchCV(make_vsbemd_lbp(), grid, cv=5).fit(train, train_labels)
print(search.best_params_["lbp__neighborhoods"])
print(f"The winner on images that the search never saw: {search.score(test, test_labels):.0%}")

plot.plot_search(search)
pyplot.show()
