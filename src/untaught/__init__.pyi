from .anomaly.forest import IsolationForest as IsolationForest
from .cluster.clusterwise import ClusterwiseClassifier as ClusterwiseClassifier
from .cluster.clusterwise import ClusterwiseRegressor as ClusterwiseRegressor
from .cluster.hierarchy import Hierarchy as Hierarchy
from .anomaly.detector import AnomalyDetector as AnomalyDetector
from .cluster.auto import AutoCluster as AutoCluster
from .cluster.kmeans import KMeans as KMeans
from .cluster.medoids import KMedoids as KMedoids
from .cluster.mixture import GaussianMixture as GaussianMixture
from .core.errors import InputError as InputError
from .core.model_file import load as load
from .core.threads import limit_threads as limit_threads
from .decompose.pca import PCA as PCA
from .jobs.explore import explore as explore
from .jobs.explore_distances import explore_distances as explore_distances
from .maps.neighbor_map import NeighborMap as NeighborMap
from .maps.elastic import ElasticMap as ElasticMap
from .maps.kohonen import SelfOrganizingMap as SelfOrganizingMap
from .maps.quantizer import VectorQuantizer as VectorQuantizer
from .maps.mds import MDS as MDS
from .metrics.silhouette import silhouette_samples as silhouette_samples
from .metrics.silhouette import silhouette_score as silhouette_score
from .rules.association import association_rules as association_rules
from .rules.itemsets import frequent_itemsets as frequent_itemsets
from .tables.encoder import TableEncoder as TableEncoder
from .tables.read import read_table as read_table

__version__: str
