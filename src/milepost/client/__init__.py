"""The Python SDK. It imports nothing else of Milepost, and its libraries only once they are needed."""

from milepost.client.api import Client
from milepost.client.arranging import Filter, Sort
from milepost.client.errors import ClientError, ServerError, Unreachable
from milepost.client.results import Change, Column, Deployment, LiveTable, Receipt, Table
from milepost.client.subscription import Subscription
from milepost.client.transaction import Transaction

__all__ = [
    "Change",
    "Client",
    "ClientError",
    "Column",
    "Deployment",
    "Filter",
    "LiveTable",
    "Receipt",
    "ServerError",
    "Sort",
    "Subscription",
    "Table",
    "Transaction",
    "Unreachable",
]
