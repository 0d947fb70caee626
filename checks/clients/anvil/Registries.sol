// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

// Stand-ins for the ERC-8004 registries: the same events in the same order, with no access rules.

contract Identity {
    event Transfer(address indexed from, address indexed to, uint256 indexed tokenId);
    event MetadataUpdate(uint256 tokenId);
    event Registered(uint256 indexed agentId, string agentURI, address indexed owner);
    event URIUpdated(uint256 indexed agentId, string newURI, address indexed updatedBy);
    event MetadataSet(uint256 indexed agentId, string indexed indexedMetadataKey, string metadataKey, bytes metadataValue);

    address[] private owners;

    function register(address owner, string calldata uri) external {
        uint256 agentId = owners.length;
        owners.push(owner);
        emit Transfer(address(0), owner, agentId);
        emit MetadataUpdate(agentId);
        emit Registered(agentId, uri, owner);
        setMetadata(agentId, "agentWallet", abi.encodePacked(owner));
    }

    function setAgentURI(uint256 agentId, string calldata uri) external {
        emit MetadataUpdate(agentId);
        emit URIUpdated(agentId, uri, msg.sender);
    }

    function setMetadata(uint256 agentId, string memory key, bytes memory value) public {
        emit MetadataSet(agentId, key, key, value);
    }

    function transfer(uint256 agentId, address to) external {
        setMetadata(agentId, "agentWallet", "");
        emit Transfer(owners[agentId], to, agentId);
        owners[agentId] = to;
    }
}

contract Reputation {
    event NewFeedback(
        uint256 indexed agentId, address indexed clientAddress, uint64 feedbackIndex, int128 value, uint8 valueDecimals,
        string indexed indexedTag1, string tag1, string tag2, string endpoint, string feedbackURI, bytes32 feedbackHash
    );
    event FeedbackRevoked(uint256 indexed agentId, address indexed clientAddress, uint64 indexed feedbackIndex);
    event ResponseAppended(
        uint256 indexed agentId, address indexed clientAddress, uint64 feedbackIndex, address indexed responder,
        string responseURI, bytes32 responseHash
    );

    mapping(uint256 agentId => mapping(address client => uint64)) private given;

    function giveFeedback(uint256 agentId, int128 value, uint8 decimals) external {
        uint64 index = ++given[agentId][msg.sender];
        emit NewFeedback(agentId, msg.sender, index, value, decimals, "starred", "starred", "", "", "", 0);
    }

    function revokeFeedback(uint256 agentId, uint64 index) external {
        emit FeedbackRevoked(agentId, msg.sender, index);
    }

    function appendResponse(uint256 agentId, uint64 index) external {
        emit ResponseAppended(agentId, msg.sender, index, msg.sender, "", 0);
    }
}

contract Validation {
    event ValidationRequest(address indexed validatorAddress, uint256 indexed agentId, string requestURI, bytes32 indexed requestHash);
    event ValidationResponse(
        address indexed validatorAddress, uint256 indexed agentId, bytes32 indexed requestHash, uint8 response,
        string responseURI, bytes32 responseHash, string tag
    );

    function request(uint256 agentId, bytes32 requestHash) external {
        emit ValidationRequest(msg.sender, agentId, "", requestHash);
    }

    function respond(uint256 agentId, bytes32 requestHash, uint8 response) external {
        emit ValidationResponse(msg.sender, agentId, requestHash, response, "", 0, "");
    }
}

// Contract accounts, which name their controller in different ways.

contract OwnedAccount {
    address public owner = msg.sender;
}

contract SharedAccount {
    address[] private signers = [msg.sender, address(1)];

    function owners() external view returns (address[] memory) {
        return signers;
    }
}
